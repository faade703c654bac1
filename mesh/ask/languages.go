package ask

// otherLanguages has just enough of each language to tell a request from a
// greeting, thanks, news or a question. Words that are also English are left out.
var otherLanguages = []entry{
	{greeting, `hola buenas buenos_días buenos_dias buenas_tardes buenas_noches adiós hasta_luego hasta_mañana olá oi bom_dia
		boa_tarde boa_noite tchau bonjour bonsoir salut coucou bonne_nuit bonne_journée bonne_soirée au_revoir à_demain hallo
		moin servus guten_morgen guten_tag guten_abend gute_nacht tschüss bis_morgen bis_später ciao salve buongiorno
		buonasera buonanotte hoi goedemorgen goedemiddag hej hei god_morgon cześć witam dzień_dobry dobry_wieczór ahoj
		dobrý_den merhaba selam günaydın iyi_akşamlar iyi_geceler halo selamat xin_chào chào привет здравствуйте
		здравствуй добрый_день доброе_утро добрый_вечер спокойной_ночи до_свидания привіт вітаю добрий_день доброго_ранку
		γεια καλημέρα καλησπέρα مرحبا مرحباً أهلا أهلاً السلام_عليكم صباح_الخير مساء_الخير سلام שלום בוקר_טוב ערב_טוב
		नमस्ते नमस्कार सुप्रभात নমস্কার வணக்கம் namaste jambo habari kumusta`},
	{thanks, `gracias vale entendido de_acuerdo perfecto genial buen_trabajo obrigado obrigada valeu perfeito merci d'accord
		parfait bien_reçu bon_travail danke dank dankeschön alles_klar verstanden perfekt gute_arbeit grazie perfetto
		va_bene ottimo bedankt dankjewel tak takk tack_så tack_för kiitos dziękuję dzięki děkuji díky köszönöm mulțumesc
		teşekkürler teşekkür sağol tamam terima_kasih makasih cảm_ơn cám_ơn salamat asante спасибо благодарю понял поняла
		понятно принято отлично хорошо ладно дякую зрозуміло ευχαριστώ شكرا شكراً تمام ممنون متشکرم مرسی شکریہ תודה
		בסדר धन्यवाद शुक्रिया ठीक_है ধন্যবাদ நன்றி`},
	{politeness, `por_favor s'il_te_plaît s'il_vous_plaît stp svp bitte per_favore alsjeblieft proszę lütfen tolong vui_lòng
		пожалуйста будь_ласка παρακαλώ من_فضلك لطفا لطفاً בבקשה कृपया`},
	{entreaty, `puedes podrías pode poderia você_pode peux-tu pouvez-vous pourrais-tu tu_peux kannst_du könntest_du können_sie
		puoi potresti kun_je czy_możesz можешь можете هل_يمكنك`},
	{foreignOrder, `añade añadir agrega agregar implementa implementar crea crear corrige corregir arregla permite permitir
		adicione adicionar adiciona crie criar corrija corrigir ajoute ajouter ajoutez implémente implémenter crée créer
		corriger permettre afficher hinzufügen füge einbauen baue implementiere implementieren erstelle erstellen behebe
		beheben anzeigen aggiungi aggiungere correggi voeg toevoegen lägg_till tilføj legg_til lisää dodaj dodać napraw
		přidej přidat ekle ekleyin düzelt tambahkan buat thêm добавь добавьте добавить сделай сделайте сделать реализуй
		реализовать исправь исправить создай додай додати виправ πρόσθεσε προσθήκη أضف أضيف إضافة أصلح أنشئ اضافه_کن
		הוסף להוסיף תוסיף जोड़ें जोड़ो जोड़िए बनाएं बनाओ যোগ_করুন`},
	{taking, `implementa implementar implemente implémente implémenter implementiere implementieren implementeer arregla corrija
		behebe correggi napraw реализуй реализовать исправь виправ`},
	{assent | ruling, `aprobado apruebo aprovado approuvé j'approuve genehmigt approvato goedgekeurd одобряю`},
	{asking, `qué cómo cuándo dónde cuál quién por_qué que_tal como_va como_está como_vai quando onde qual
		comment_ça comment_va comment_vas-tu comment_allez-vous comment_fonctionne pourquoi quand où quel quelle est-ce
		qu'est-ce ça_va wie warum wann wo wer welche gibt_es ist bist hast come_va come_stai come_funziona perché cosa hoe
		waarom wat hur jak czy dlaczego kiedy apa bagaimana kapan как что почему когда где кто какой какие сколько зачем як
		що чому коли πώς τι γιατί كيف هل ما ماذا لماذا متى أين چرا آیا מה איך למה מתי האם`},
	{foreignQuestion, `ли nasıl nasılsın neden mı mi mu mü nedir چطور چطوری क्या कैसे कैसा क्यों कब কেমন kabar thế_nào`},
	{errand, `explica explícame resume_el revisa explique explique-moi résume erkläre erklär prüfe spiega spiegami объясни
		расскажи проверь посмотри поясни اشرح`},
	{person | speaker, `yo_ya estoy estamos voy eu estou vou je j'ai suis nous ich wir sono ho ik jag jestem saya tôi я мы أنا
		אני मैं`},
	{state, `listo hecho terminado terminé funciona pronto feito terminei terminé fini c'est fertig erledigt läuft funktioniert
		fatto finito klaar gotowe zrobione bitti selesai sudah xong готово готов сделано сделал закончил работает تم
		انتهيت סיימתי हो_गया`},
	{copula, `es está están estás fue é foi est sont était sind war è zijn är jest`},
	{person, `tú usted te ti contigo você vocês tu toi vous moi du dir dich mir mich euch ihnen jij dig ty tobie sen sana kamu
		anda bạn ты вы тебе тебя вам вас мне меня нас ти ви أنت لك אתה לך आप तुम`},
	{product, `página pagina botón botão filtro modo pantalla tela bouton filtre écran seite schaltfläche funktion modus pulsante
		knop strona przycisk sayfa halaman tombol trang nút страница страницу кнопка кнопку фильтр тема экспорт сторінка
		صفحة زر דף כפתור पेज बटन`},
	{praise, `bien bueno muy bom ótimo bem très gut sehr prima bene bravo goed dobrze świetnie güzel harika bagus супер круто
		молодец ممتاز جيد מעולה अच्छा बढ़िया`},
	{smallTalk, `todo todos tudo tout tous alles zusammen tutti tutto всем всё все muchas muito beaucoup vielen mille большое
		बहुत جزيلا جزيلاً רבה equipo amigo week-end wochenende feierabend semana выходных ya já déjà schon noch già już уже ещё еще пока завтра сегодня mañana hoy amanhã
		hoje demain morgen heute domani oggi nada rien nichts niente ничего sí sim oui ja nein non não да нет`},
}

// unspacedParts is matched inside the phrases of Chinese, Japanese, Korean and
// Thai, from left to right. A part that ends in "$" must end its phrase.
var unspacedParts = []entry{
	{greeting, `你好 您好 大家好 早上好 早安 下午好 晚上好 晚安 再见 哈喽 嗨 こんにちは こんばんは おはよう おやすみ はじめまして
		よろしくお願いします よろしく お世話になって 안녕 아침입니다 반갑 สวัสดี`},
	{thanks, `谢谢 謝謝 多谢 感谢 感謝 辛苦 收到$ 好的 明白 知道了 没问题 不错 ありがとう どうも お疲れ おつかれ 了解 承知 わかりました
		分かりました 助かり すみません 감사 고마워 고맙 수고 알겠 ขอบคุณ รับทราบ โอเค`},
	{foreignEntreaty, `もらえますか いただけますか くれますか 주시겠어요 줄래요 能不能 可以帮我 能帮我 请帮我 帮我`},
	{errand | speaker, `解释 解釋 说明一下 总结 總結 审查 看看 看一下 告诉我 説明して 教えて レビューして 要約して 確認して 調べて 설명해 알려
		검토해 요약해 อธิบาย`},
	{foreignQuestion | asking, `吗$ 嗎$ 呢$ 么$ 怎么 怎麼 什么 什麼 如何 为何 是否 有没有 多久 ですか ますか でしょうか かな$ どう なぜ 까$ 나요$ 가요$ 어때 어떻게
		언제 ไหม อย่างไร ยังไง อะไร หรือยัง`},
	{state | speaker, `了$ 已经 已經 已完成 正在 ました でした しています 中です 습니다$ 했어 됐어 어요$ เสร็จแล้ว แล้วครับ แล้วค่ะ`},
	{foreignOrder, `添加 增加 新增 加上 加一个 实现 實現 修复 修復 支持 优化 改成 改为 追加 実装 修正 作成 対応して ようにして ようにする てほしい 추가 구현 수정 만들어 เพิ่ม แก้ไข สร้าง`},
	{product, `页面 按钮 功能 模式 列表 ページ ボタン 機能 モード 画面 페이지 버튼 기능 모드 화면 ปุ่ม`},
	{speaker, `我 你 です$ ます$ ですね 입니다$ 세요$ 네요$ ครับ$ ค่ะ$`},
}
