// A small grammY bot. It posts a card, answers clicks on it, and reads replies and their photos.
import { Bot, InlineKeyboard, InputFile } from "grammy";

const { MESS_TELEGRAM_API_URL: apiRoot, MESS_TELEGRAM_TOKEN: token, MESS_TELEGRAM_CHAT: chat } = process.env;
if (!apiRoot?.startsWith("http://127.0.0.1:")) {
  throw new Error("MESS_TELEGRAM_API_URL must name the simulator");
}

const bot = new Bot(token, { client: { apiRoot } });
const under = (message) => ({ reply_parameters: { message_id: message.message_id } });

bot.command("start", (ctx) => ctx.reply(`Paired by ${ctx.match}`));
bot.callbackQuery("claim", async (ctx) => {
  await ctx.editMessageText(`${ctx.from.first_name} has this one`, { reply_markup: new InlineKeyboard().text("Answer", "answer") });
  await ctx.answerCallbackQuery("Yours");
});
bot.callbackQuery("answer", async (ctx) => {
  await ctx.reply("Your answer?", {
    ...under(ctx.msg),
    entities: [{ type: "text_mention", offset: 0, length: 4, user: ctx.from }],
    reply_markup: { force_reply: true, selective: true },
  });
  await ctx.answerCallbackQuery();
});
bot.on("message:photo", async (ctx) => {
  const { file_path: path } = await ctx.getFile();
  const photo = await (await fetch(`${apiRoot}/file/bot${token}/${path}`)).text();
  await ctx.replyWithDocument(new InputFile(Buffer.from(photo), "copy.txt"), { ...under(ctx.msg), caption: ctx.msg.caption });
});
bot.on("edited_message:text", (ctx) => ctx.react("👀"));
bot.on("message:text", (ctx) => ctx.react("👍"));
bot.reaction("👎", (ctx) => ctx.reply("A thumb", under(ctx.messageReaction)));

process.stdin.on("end", () => process.exit()).resume();
await bot.start({
  allowed_updates: ["message", "edited_message", "callback_query", "message_reaction"],
  onStart: () => bot.api.sendMessage(chat, "Is the door closed?", { reply_markup: new InlineKeyboard().text("Claim", "claim") }),
});
