// A Bolt app that posts a card and edits it when its button is clicked.
import bolt from "@slack/bolt";

const app = new bolt.App({
  token: process.env.MESS_SLACK_BOT_TOKEN,
  appToken: process.env.MESS_SLACK_APP_TOKEN,
  socketMode: true,
  clientOptions: { slackApiUrl: process.env.MESS_SLACK_API_URL },
});

app.action("claim", async ({ ack, action, body, client }) => {
  await ack();
  const text = `<@${body.user.id}> claimed ${action.value}`;
  await client.chat.update({
    channel: body.container.channel_id,
    ts: body.container.message_ts,
    text,
    blocks: [{ type: "section", text: { type: "mrkdwn", text } }],
  });
});

await app.start();
await app.client.chat.postMessage({
  channel: process.env.MESS_SLACK_CHANNEL,
  text: "Is the door shut?",
  blocks: [
    { type: "section", text: { type: "plain_text", text: "Is the door shut?" } },
    {
      type: "actions",
      elements: [{ type: "button", action_id: "claim", value: "door-1", text: { type: "plain_text", text: "Claim" } }],
    },
  ],
});
