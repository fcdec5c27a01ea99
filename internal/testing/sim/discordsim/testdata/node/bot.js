// A small discord.js bot. It posts a card, answers a click on it, and reads a form.
import {
  ActionRowBuilder, ButtonBuilder, ButtonStyle, Client, EmbedBuilder, Events, FileUploadBuilder,
  GatewayIntentBits, LabelBuilder, MessageFlags, ModalBuilder, TextInputBuilder, TextInputStyle,
} from "discord.js";

const { MESS_DISCORD_API_URL: api, MESS_DISCORD_TOKEN: token, MESS_DISCORD_CHANNEL: channelId } = process.env;
if (!api?.startsWith("http://127.0.0.1:")) {
  throw new Error("MESS_DISCORD_API_URL must name the simulator");
}

const client = new Client({
  intents: [GatewayIntentBits.Guilds, GatewayIntentBits.GuildMessages, GatewayIntentBits.MessageContent],
  allowedMentions: { parse: [] },
  enforceNonce: true,
  rest: { api },
});

const button = (label) => new ButtonBuilder().setCustomId(label).setLabel(label).setStyle(ButtonStyle.Primary);

const form = new ModalBuilder().setCustomId("answer").setTitle("Your answer").addLabelComponents(
  new LabelBuilder().setLabel("Text").setTextInputComponent(new TextInputBuilder().setCustomId("text").setStyle(TextInputStyle.Paragraph)),
  new LabelBuilder().setLabel("Photo").setFileUploadComponent(new FileUploadBuilder().setCustomId("photo")),
);

client.once(Events.ClientReady, async () => {
  const channel = await client.channels.fetch(channelId);
  const card = await channel.send({
    embeds: [new EmbedBuilder().setTitle("Is the door closed?")],
    components: [new ActionRowBuilder().addComponents(button("Claim"), button("Answer"))],
    files: [{ name: "plan.txt", attachment: Buffer.from("the left door") }],
  });
  await card.startThread({ name: "Door" });
});

client.on(Events.MessageCreate, async (message) => {
  if (!message.author.bot && message.content === "On my way") await message.react("👍");
});

client.on(Events.InteractionCreate, async (interaction) => {
  if (interaction.isModalSubmit()) {
    const text = interaction.fields.getTextInputValue("text");
    const photo = interaction.fields.getUploadedFiles("photo").first();
    await interaction.reply({ content: `${text}: ${photo.name}`, flags: MessageFlags.Ephemeral });
  } else if (interaction.customId === "Answer") {
    await interaction.showModal(form);
  } else {
    await interaction.update({ content: `${interaction.member.displayName} has this one` });
  }
});

// The test keeps standard input open for as long as it lives.
process.stdin.on("end", () => process.exit()).resume();
await client.login(token);
